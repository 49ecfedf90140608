#include "base/recent.h"

#include <stddef.h>

void recent_init(Recent *recent, const RecentKind *kind) {
  *recent = (Recent){.kind = kind, .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* The caller holds the lock. */
static void *take_out(Recent *recent, int place) {
  void *object = recent->object[place];
  for (recent->count--; place < recent->count; place++) recent->object[place] = recent->object[place + 1];
  return object;
}

static bool is_overfull(const Recent *recent) {
  double shares = 0;
  for (int i = 0; recent->kind->share && i < recent->count; i++)
    shares += recent->kind->share(recent->object[i]);
  return shares > 1;
}

/* Drops all for NULL. A release may wait for a device, and so is done without the lock. */
static void make_way(Recent *recent, void *newest) {
  void *dropped[MOST_RECENT];
  int count = 0;
  pthread_mutex_lock(&recent->lock);
  while (recent->count >= (newest ? recent->kind->most : 1) || is_overfull(recent))
    dropped[count++] = take_out(recent, 0);
  if (newest) recent->object[recent->count++] = newest;
  pthread_mutex_unlock(&recent->lock);
  while (count > 0) recent->kind->release(dropped[--count]);
}

void recent_add(Recent *recent, void *object) {
  recent->kind->retain(object);
  make_way(recent, object);
}

void recent_clear(Recent *recent) { make_way(recent, nullptr); }

void recent_destroy(Recent *recent) {
  recent_clear(recent);
  pthread_mutex_destroy(&recent->lock);
}

void *recent_find(Recent *recent, bool (*serves)(const void *object, const void *need), const void *need) {
  void *found = nullptr;
  pthread_mutex_lock(&recent->lock);
  int place = recent->count - 1;
  while (place >= 0 && !serves(recent->object[place], need)) place--;
  if (place >= 0) {
    found = take_out(recent, place);
    recent->object[recent->count++] = found;
    recent->kind->retain(found);
  }
  pthread_mutex_unlock(&recent->lock);
  return found;
}
