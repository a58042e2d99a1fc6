def unused
  puts 1 # @unused
end
