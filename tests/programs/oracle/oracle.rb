Node = Struct.new(:value, :next)

def show(label, level, numbers, xs, tree)
    links = []
    while tree
        links << tree.value
        tree = tree.next
    end
    puts [label, level, *numbers, *xs, *links].join(' ')
end

FUNCTIONS

def main(n, hidden)
    xs = Array.new(300) { |index| index == 200 ? hidden : index % 97 }
    tree = nil
    6.downto(0) { |depth| tree = Node.new(depth == 5 ? hidden : depth, tree) }
    2.times do |turn|
        puts drive((n + turn * 31) % 97, 7, xs, treeLEVEL)
    rescue ArgumentError
        puts 'failed'
    end
end

main(Integer(ARGV[0]), Integer(ARGV[1]))
