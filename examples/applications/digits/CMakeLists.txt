add_application(digits digits.c network.tile)
