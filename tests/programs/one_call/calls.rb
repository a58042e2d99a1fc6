$balance = 100

def discount(price, percent)
  cut = price * percent / 100 # cut
  if percent > 50 # branch
    cut = price
  end
  result = price - cut # result
  result
end

def total(count)
  acc = 0
  for i in 0...count
    acc += i # add
  end
  acc
end

def fact(n)
  return 1 if n <= 1
  rest = fact(n - 1)
  n * rest
end

def spend(amount)
  if amount == 3
    $balance = $balance - 30 # write
  end
  amount
end

def main
  price = discount(200, ARGV[0].to_i)
  acc = total(60)
  product = fact(4)
  for amount in 0...5
    spend(amount) # spend
  end
  puts "#{price} #{acc} #{product} #{$balance}"
end

main
