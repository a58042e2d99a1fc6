def parse(raw)
  Integer(raw) # @parse
end

def load_port(raw)
  parse(raw)
rescue ArgumentError
  raise KeyError, "no port" # @load
end

begin
  load_port("8o")
rescue KeyError
  raise "bad config"
end
