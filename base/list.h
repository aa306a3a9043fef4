/* Circular lists whose links lie inside their items. A list is a link too, and so is an item on no list. */
#pragma once

#include "base/common.h"

struct link {
    struct link *next, *previous;
};

static inline void list_init(struct link *list)
{
    list->next = list->previous = list;
}

static inline bool list_is_empty(const struct link *list)
{
    return list->next == list;
}

/* Does nothing to an item on no list. */
static inline void list_remove(struct link *item)
{
    item->previous->next = item->next;
    item->next->previous = item->previous;
    list_init(item);
}

static inline void list_append(struct link *list, struct link *item)
{
    *item = (struct link){list, list->previous};
    item->previous->next = list->previous = item;
}

/* Makes `to` the list that `from` was, and `from` empty. */
static inline void list_move(struct link *to, struct link *from)
{
    list_append(from, to);
    list_remove(from);
}

#define LIST_FRONT(list, type, member) (list_is_empty(list) ? NULL : CONTAINER_OF((list)->next, type, member))

/* The body may remove or free `item`, but no other. */
#define LIST_EACH(item, list, type, member)                                                           \
    for (type *item = CONTAINER_OF((list)->next, type, member), *item##_next;                         \
         &item->member != (list) && (item##_next = CONTAINER_OF(item->member.next, type, member), 1); \
         item = item##_next)
