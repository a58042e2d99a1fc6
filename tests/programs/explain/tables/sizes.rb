def twice(n)
  n % 13 * 2
end

def label
  "sizes"
end
