# Holds the main thread back just before the debug gem names its session, as a busy machine may.
TracePoint.new(:return) do |trace|
  next unless trace.method_id == :activate && trace.defined_class.name == "DEBUGGER__::Session"

  trace.disable
  puts "held"
  sleep 1
end.enable
