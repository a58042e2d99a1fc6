def visit(n, item)
  n # @visit
end

(1..6).each { |n| visit(n, n.even? ? 0 : nil) }
