add_application(sort sort.c sort.tile)
