def three(total)
  total + 1
end

def write
  total = 0
  [1].each do |n|
    [7].each { |total| total += 1 } # @start
    total += n # @block
  end
  begin
    raise IOError
  rescue IOError
    total = three(total) # @clause
  end
  total = [1].sum do |n| # @result
    n + 2
  end
  Thread.new do
    total += 1 # @thread
  end.join
end

write
