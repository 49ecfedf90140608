# The GPU's images. Each is one source file, compiled with the given macros and loaded as a whole.
#   ricci_image(NAME source.cu [DEFINES name=value...] [HOPPER_ONLY])
# NAME is a C identifier, and the source is relative to this folder. HOPPER_ONLY compiles for sm_90a alone.

ricci_image(copy stream/copy.cu)
ricci_image(map_f32 stream/map.cu DEFINES ARITHMETIC=float WIDE=4)
ricci_image(map_f64 stream/map.cu DEFINES ARITHMETIC=double WIDE=2)
ricci_image(map_c32 stream/map.cu DEFINES ARITHMETIC=ComplexFloat WIDE=2)
ricci_image(map_c64 stream/map.cu DEFINES ARITHMETIC=ComplexDouble)
ricci_image(map_integer stream/map.cu DEFINES ARITHMETIC=uint64_t WIDE=4)
ricci_image(fold_f32 stream/fold.cu DEFINES ARITHMETIC=float)
ricci_image(fold_f64 stream/fold.cu DEFINES ARITHMETIC=double)
ricci_image(fold_c32 stream/fold.cu DEFINES ARITHMETIC=ComplexFloat)
ricci_image(fold_c64 stream/fold.cu DEFINES ARITHMETIC=ComplexDouble)
ricci_image(fold_integer stream/fold.cu DEFINES ARITHMETIC=uint64_t)
