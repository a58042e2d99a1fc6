def twice(n)
  n % 13 * 2
end

def label
  "sizes"
end

SIZE = Object.new

def SIZE.inspect
  "a size"
end
