def visit(n, items):
    return n  # @visit
    # @after


def other():
    return 0


for n in range(1, 7):
    visit(n, [n] if n % 2 == 0 else [])
