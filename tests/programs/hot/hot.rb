def cold
  "never" # @cold
end

def step(n)
  if n < 0
    return -1 # @unreached
  end
  n.even? ? n / 2 : 3 * n + 1
end

def chain(n)
  count = 0
  until n == 1
    n = step(n)
    count += 1
  end
  count
end

cold if ARGV[0]
start = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
longest = (1...60_000).map { |n| chain(n) }.max
puts "longest=#{longest} CPU=#{Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) - start}"
