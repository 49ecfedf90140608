/* The most recently used of some objects that are shared by reference count. Any thread may use the list. */
#ifndef RICCI_BASE_RECENT_H
#define RICCI_BASE_RECENT_H

#include <pthread.h>

enum { MOST_RECENT = 32 };

typedef struct {
  void (*retain)(void *object);
  void (*release)(void *object);
  int most; /* up to MOST_RECENT */
  /* NULL, or an object's share of the room that there is for all but the latest. */
  double (*share)(const void *object);
} RecentKind;

typedef struct {
  const RecentKind *kind;
  pthread_mutex_t lock;
  int count;
  void *object[MOST_RECENT]; /* the latest last */
} Recent;

void recent_init(Recent *recent, const RecentKind *kind);
void recent_clear(Recent *recent);
void recent_destroy(Recent *recent);

/* Gives a reference to the latest object that serves, or NULL. That counts as a use. */
void *recent_find(Recent *recent, bool (*serves)(const void *object, const void *need), const void *need);

/* Takes a reference of its own, and drops the oldest objects to make room. */
void recent_add(Recent *recent, void *object);

#endif
