module McpDebugger
  # Tells the server of a trace's lines without stopping, and says where a stop is needed after all.
  class Lines
    # The server can hold only so many.
    EVENTS_BETWEEN_STOPS = 4000
    # Large values that are slow to read are left to the server, which lowers the budget for them.
    SLOW_SECONDS = 0.002
    STOPS_WHEN_SLOW = 10

    attr_reader :budget

    def initialize(connection)
      @connection = connection
      @stops_to_make = 0
    end

    def resume(budget)
      @budget = budget
      @events = 0
    end

    def emit(kind, **details)
      @events += 1
      @connection.emit('mcpTrace', kind:, **details)
    end

    def full? = @events >= EVENTS_BETWEEN_STOPS

    def stop_due? = (@stops_to_make -= 1) >= 0 || full?

    # `frame` is the trace's own, and `binding` is that of the event.
    def tell(frame, binding)
      # Reading a value rescues errors, and must not take one that another thread has for the program.
      Thread.handle_interrupt(Object => :never) do
        frame.layout ||= Locals.layout(DEBUGGER__.capture_frames(GEM_PATH).drop_while { _1.iseq.nil? })
        began = now
        locals = news(frame, binding)
        @stops_to_make = STOPS_WHEN_SLOW if now - began > SLOW_SECONDS && locals.any? { _1[:value].include?('…') }
        emit('line', frame: place(frame), locals:)
      end
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def place(frame)
      (frame.place ||= Inspector.describe_frame(0, frame.layout.location, false)).merge(line: frame.line)
    end

    # Leaves out the call's own variables where it is quick to see that the server knows them.
    def news(frame, binding)
      told = frame.call.told
      layout = frame.layout
      Locals.of(binding).first(Inspector::PAGE).filter_map do |name, value|
        is_own = !layout.scopes.key?(name)
        next if is_own && known?(value, told[name])

        told[name] = (copy_of(value) if is_own)
        Locals.describe(layout, frame.call.assigned, name, value) { Inspector.shown(value, @budget) }
      end
    end

    # By identity, since `eql?` takes -0.0 for 0.0.
    def known?(value, earlier)
      return false unless earlier
      return earlier.last.equal?(value) unless Array.equal?(earlier.first)

      copy = copy_of(value)
      copy&.size == earlier.size && copy.each_index.all? { copy[_1].equal?(earlier[_1]) }
    end

    # All that there is to a value without parts, or to a plain array of those. Nil for any other.
    def copy_of(value)
      return [value] if Content.simple?(value)
      return unless Array.equal?(Preview.class_of(value)) && Preview.count(value) < @budget

      items = Array.new(value)
      [Array, *items] if items.all? { Content.simple?(_1) } && Preview.instance_variables_of(value).empty?
    end
  end
end
