class Missing(Exception):
    pass


class Broken(Exception):
    pass


def look_up(how):
    shelf = {"how": how}
    kinds = {"missing": Missing, "handled": Broken}
    raise kinds.get(how, KeyError)(how)  # @raise
