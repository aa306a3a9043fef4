/* Doubly linked lists that end in NULL. Their items have `next` and `previous`. */
#pragma once

#define CHAIN_PUSH(head, item)          \
    do {                                \
        (item)->previous = NULL;        \
        (item)->next = *(head);         \
        if (*(head))                    \
            (*(head))->previous = item; \
        *(head) = item;                 \
    } while (0)

#define CHAIN_REMOVE(head, item)                                               \
    do {                                                                       \
        *((item)->previous ? &(item)->previous->next : (head)) = (item)->next; \
        if ((item)->next)                                                      \
            (item)->next->previous = (item)->previous;                         \
    } while (0)
