# The GPU's images. Each is one source file, compiled with the given macros and loaded as a whole.
#   ricci_image(NAME source.cu [DEFINES name=value...] [HOPPER_ONLY])
# NAME is a C identifier, and the source is relative to this folder. HOPPER_ONLY compiles for sm_90a alone.
