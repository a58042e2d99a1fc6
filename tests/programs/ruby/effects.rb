# Programs that notice when a debugger does more than look, or gets in the way of an evaluation.
require 'timeout'

CALLS = []

class Query
  def initialize = @table = 'users'
  def inspect = (CALLS << :inspect).to_s
  def to_s = (CALLS << :to_s).to_s
  def hash = (CALLS << :hash).size
  def ==(_other) = CALLS << :==
end

class Rows < Array
  %i[size first each to_a inspect].each { |name| define_method(name) { |*| CALLS << name } }
end

class Stamp < Time
  def inspect = (CALLS << :stamp).to_s
end

class Refused < StandardError
  def initialize(code)
    super('refused')
    @code = code
  end

  def message = (CALLS << :message) && "refused with #{@code}"
end

class Stuck < StandardError
  def message = (@tried = !@tried) ? sleep : 'second time'
end

def look
  query = Query.new
  rows = Rows[1, query]
  stamp = Stamp.utc(2020, 1, 2)
  lazy = (1..).lazy.map { CALLS << :forced }
  span = 1...5
  begin
    raise Refused, 7 # @refuse
  rescue Refused => error
    rows << 2
  end
  puts "calls: #{CALLS}" # @looked
end

def lookup(number) = Timeout.timeout(60) { number * 2 }
def threaded(number) = Thread.new { number * 3 }.value

def handle(number)
  Timeout.timeout(3600) do
    got = lookup(number) # @handle
    puts got + threaded(number)
  end
end

def timed
  Timeout.timeout(2) do
    puts 'in time' # @timed
    sleep
  end
rescue Timeout::Error
  puts 'timed out'
end

def served
  questions = Queue.new
  answers = Queue.new
  Thread.new { loop { answers << (questions.pop + 1) } }
  ask = ->(number) { (questions << number) && answers.pop }
  puts ask.call(1) # @ask
end

# As Zeitwerk 2.6 does it: a namespace gets its autoloads when its body is opened.
def autoloaded
  Object.autoload(:Billing, "#{__dir__}/billing/billing.rb")
  opened = TracePoint.trace(:class) do |trace|
    next unless trace.self.name == 'Billing'

    opened.disable
    trace.self.autoload(:Invoice, "#{__dir__}/billing/invoice.rb")
  end
  puts 'ready'
  gets # @unloaded
  puts Billing::Invoice.new.total
end

case ARGV.shift
when 'look' then look
when 'refuse' then raise Refused, 9
when 'stuck' then raise Stuck
when 'handle' then Thread.new { handle(4) }.join
when 'timed' then timed
when 'served' then served
when 'autoloaded' then autoloaded
end
