module McpDebugger
  # One step of one thread. It counts calls and returns from where it began, and passes over libraries.
  class Step
    EVENTS = (%i[line call b_call class return b_return end raise] + (RUBY_VERSION >= '3.3' ? [:rescue] : [])).freeze

    # `kind` is the request, or 'entry'. Without frames, the step ends at the next line of the user's.
    def initialize(connection, kind, thread, frames = [])
      @connection = connection
      @kind = kind
      frames = frames.select(&:iseq)
      inside = frames.index { |frame| connection.stops_in?(frame.path) }
      @origin = inside && frames[inside]
      # For each call in progress since the origin: its first line if it is a block of the origin's own, else its kind.
      @calls = Array.new(inside || 0, :library)
      blocks = frames.drop(inside.to_i + 1).select { _1.iseq.type == :block && connection.stops_in?(_1.path) }
      @outer_blocks = blocks.map { [_1.path, _1.iseq.first_lineno] }
      @left = @origin&.has_return_value
      @trace = TracePoint.new(*EVENTS) { |trace| follow(trace) if DEBUGGER__::ThreadClient.current.mcp_free? }
      @trace.enable(target_thread: thread)
    end

    def cancel = @trace.disable

    private

    def follow(trace)
      # The debugger's own frames are still unwinding when a step begins.
      return if trace.path == OWN_PATH || trace.path.start_with?(GEM_PATH)

      case trace.event
      when :line then line(trace)
      when :call, :b_call, :class then enter(trace)
      when :raise then @raising = true
      when :rescue then rescued(trace.raised_exception)
      else @calls.empty? ? leave(trace) : @calls.pop
      end
    end

    # Ruby unwinds from an overflow without events, so the count of calls is lost, and the step ends at the next line.
    def rescued(error)
      @raising = false
      @origin = nil if SystemStackError === error
    end

    def line(trace)
      @raising &&= !$!.nil?
      return unless @connection.stops_in?(trace.path) && ends_at?(trace)

      cancel
      @connection.breakpoints.arrive(trace, @kind == 'entry' ? 'entry' : 'step', returned: @returned)
    end

    # A method defined with `=` has no line to stop at, so a step into it stops at the call.
    def enter(trace)
      @origin = nil if next_pass?(trace)
      @calls << (own_block?(trace) ? trace.lineno : kind_of(trace))
      return unless @kind == 'stepIn' && trace.event == :call && @connection.stops_in?(trace.path)

      body = RubyVM::InstructionSequence.of(trace.defined_class.instance_method(trace.method_id))
      return if body.nil? || body.trace_points.any? { |_, event| event == :line }

      cancel
      @connection.stop('step')
    rescue NameError
      nil # The method has been removed since it was looked up.
    end

    def ends_at?(trace)
      return true if @origin.nil? || @kind == 'stepIn'
      return @left && @calls.empty? if @kind == 'stepOut'

      # A block that begins and ends on the line being stepped over is part of that line.
      @calls.empty? || (Integer === @calls.last && [@calls.last, @origin.location.lineno].any? { _1 != trace.lineno })
    end

    # Whether a block around the origin, or around its call, has ended with it and now runs again.
    def next_pass?(trace)
      @left && trace.event == :b_call && @outer_blocks.include?([trace.path, trace.lineno]) && @calls.all?(:library)
    end

    def kind_of(trace)
      return :library unless @connection.stops_in?(trace.path)

      trace.event == :call && in_origins_method?(trace) ? :recursive : :users
    end

    def in_origins_method?(trace)
      return false unless @origin && trace.path == @origin.path

      trace.method_id.nil? || trace.method_id.name == @origin.location.base_label
    end

    # Stepping over `items.each do` goes into the block's lines, as it would into a loop's.
    def own_block?(trace)
      return false unless trace.event == :b_call && in_origins_method?(trace)

      again = @origin.iseq.type == :block && trace.lineno == @origin.iseq.first_lineno
      ahead = trace.lineno.between?(@origin.location.lineno, @last_line ||= @origin.iseq.last_line)
      (again || ahead) && !@calls.include?(:recursive)
    end

    # A method's last stop is at its return, where its last line's effects and its value can still be seen.
    def leave(trace)
      first = !@left
      @left = true
      @returned = nil
      return unless @origin && trace.event == :return && !(@raising && trace.return_value.nil?)

      if first && @kind == 'stepOut'
        @returned = [trace.return_value]
      elsif @connection.stops_in?(trace.path)
        cancel
        @connection.stop('step', event: :return, trace:)
      end
    end
  end
end
