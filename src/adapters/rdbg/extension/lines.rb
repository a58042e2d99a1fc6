module McpDebugger
  # Tells the server of a trace's lines without stopping, and says where a stop is needed after all.
  class Lines
    # The server can hold only so many.
    EVENTS_BETWEEN_STOPS = 4000
    # Large values that are slow to read are left to the server, which lowers the budget for them.
    SLOW_SECONDS = 0.002
    STOPS_WHEN_SLOW = 10
    UNINTERRUPTED = { Object => :never }.freeze

    # What stays the same while a frame runs.
    View = Struct.new(:binding, :names, :shape)
    # What all the runs of a block share. `head` is the JSON of a `line` event, up to the line's number.
    Shape = Struct.new(:layout, :head)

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

    # `frame` is the trace's own, and `trace` is the event in it.
    def tell(frame, trace)
      # Reading a value rescues errors, and must not take one that another thread has for the program.
      Thread.handle_interrupt(UNINTERRUPTED) do
        view = frame.view ||= view_of(frame, trace.binding)
        began = now
        locals = news(frame.call, view)
        @stops_to_make = STOPS_WHEN_SLOW if now - began > SLOW_SECONDS && locals.any? { _1[:value].include?('…') }
        @events += 1
        @connection.emit_json('mcpTrace', "#{view.shape.head}#{frame.line}},\"locals\":#{@connection.json(locals)}}")
      end
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def view_of(frame, binding)
      names = Locals.names(binding).first(Inspector::PAGE)
      View.new(binding, names, frame.call.shapes[[frame.origin, names]] ||= innermost_shape)
    end

    def innermost_shape
      layout = Locals.layout(DEBUGGER__.capture_frames(GEM_PATH).drop_while { _1.iseq.nil? })
      place = Inspector.describe_frame(0, layout.location, false).except(:line)
      Shape.new(layout, %({"kind":"line","frame":#{@connection.json(place).chop},"line":))
    end

    # Leaves out the call's own variables where it is quick to see that the server knows them.
    def news(call, view)
      told = call.told
      layout = view.shape.layout
      found = []
      Locals.each(view.binding, view.names) do |name, value|
        is_own = !layout.scopes.key?(name)
        next if is_own && known?(value, told[name])

        told[name] = (copy_of(value) if is_own)
        found << Locals.describe(layout, call.assigned, name, value) { Inspector.shown(value, @budget) }
      end
      found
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
