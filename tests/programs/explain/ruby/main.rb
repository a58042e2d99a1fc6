require_relative "shop"

percent, weight = ARGV.map { Integer(_1) }
got = checkout(300, percent, weight)
exit(got == 305 - (3 * percent))
