def unused():
    return 1  # @unused
