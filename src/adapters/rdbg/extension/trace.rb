module McpDebugger
  # Follows one call to its end, and tells the server how it goes. See "Tracing a call" on the protocol page.
  # It mirrors the stack of the call's fiber from there inwards, since Ruby's events do not say which frame they are in.
  class Trace
    # A followed call. Its blocks are known by the environments that they share with it. `assigned` has, by a block's
    # line, the variables that have held a value in its present run. Ruby starts them all as nil, which is no change.
    # `told` has copies of the values that the server need not be told again. `Lines` keeps `shapes`.
    Call = Struct.new(:iseq, :environments, :assigned, :told, :shapes, :follows_callees, :announced) do
      def last_line = @last_line ||= iseq.last_line
    end

    # `call` is nil in code that is passed over. `statement` is the line that the frame last began, and `line` is where
    # the server has it. `errors` are on their way through it, and there are several when an `ensure` clause raises.
    # `thrown` is the last that the server was told of. `origin` tells a call's blocks apart. `Lines` keeps `view`.
    Frame = Struct.new(:call, :statement, :line, :errors, :origin, :thrown, :ensuring, :view) do
      def self.at(call, line, origin = nil) = new(call, line, line, [], origin)
    end

    OVERFLOWED = 'The stack overflowed, and the call was lost from view.'.freeze
    TOO_LONG = "An expression's trace has room for only a few thousand lines. Trace a command instead.".freeze

    def self.describe(error) = { type: Preview.name_of(Preview.class_of(error)), message: Opaque.message(error) }

    # Follows a call of the evaluation that the block makes, if the request asks for that.
    def self.in_evaluation(connection, arguments)
      asked = arguments['mcpFollow'] or return yield
      trace = new(connection, WantedCall.new(connection, asked, arguments['expression']))
      trace.step(*asked.values_at('levels', 'budget'))
      yield
    ensure
      trace&.cancel
    end

    # `wanted` is given in an evaluation, where the thread cannot stop again.
    def initialize(connection, wanted = nil)
      @connection = connection
      @wanted = wanted
      @lines = Lines.new(connection)
      @calls = []
      @frames = []
      @fiber = Fiber.current
      @trace = TracePoint.new(*Step::EVENTS) { |trace| follow(trace) if Fiber.current.equal?(@fiber) }
      @trace.enable(target_thread: Thread.current)
    end

    def begin_at(frame)
      @frames << Frame.at(begin_call(frame.iseq, Closures.environments(frame.binding)), frame.location.lineno)
      @calls.last.announced = true
      # A call that is not suspended has ended by then, unless an overflow took it away.
      at_exit { lose(OVERFLOWED) if Fiber.current.equal?(@fiber) }
    end

    def active? = @trace.enabled?

    def cancel = @trace.disable

    def step(levels, budget)
      @levels = levels
      @lines.resume(budget)
      choose_callees if @calls.any?
    end

    private

    def choose_callees = @calls.last.follows_callees = @calls.count(&:announced) <= @levels

    def follow(trace)
      return if trace.path.start_with?(OWN_PATH, GEM_PATH)
      return unless @wanted || DEBUGGER__::ThreadClient.current.mcp_free?

      @calls.empty? ? await(trace) : take(trace)
    rescue Exception => e # rubocop:disable Lint/RescueException -- What another thread raises in a hook has no event.
      raised(@frames.last, e) if @frames.any?
      raise
    end

    def await(trace)
      return unless @wanted.starts?(trace) { innermost.iseq }

      frame = innermost
      @frames << Frame.at(begin_call(frame.iseq, Closures.environments(trace.binding)), frame.location.lineno)
      stop(@frames.last, frame.location.lineno)
    end

    def take(trace)
      case trace.event
      when :line then line(trace)
      when :call, :b_call, :class then enter(trace)
      when :raise then raised(@frames.last, trace.raised_exception)
      when :rescue then rescued(@frames.last, trace.raised_exception)
      else leave(trace)
      end
    end

    def enter(trace)
      call = call_for(trace)
      call&.assigned&.delete(trace.lineno)
      @frames << Frame.at(call, trace.lineno, call && [@frames.size, trace.lineno, trace.parameters])
    end

    # The followed call that a new frame belongs to, or begins.
    def call_for(trace)
      owner = trace.event == :b_call && @calls.reverse.find { |call| block_of?(call, trace) }
      return owner if owner.equal?(@calls.last)
      # A followed callee has yielded to its caller's block, which is shown as a call of its own.
      return begin_call(owner.iseq, owner.environments) if owner
      return unless @calls.last.follows_callees && trace.event != :class && @connection.stops_in?(trace.path)
      # `define_method` gives both events for one frame.
      return if trace.event == :call && !Code.method?(innermost.iseq)

      begin_call(innermost.iseq, Closures.environments(trace.binding))
    end

    def innermost = DEBUGGER__.capture_frames(GEM_PATH).find(&:iseq)

    def begin_call(iseq, environments) = (@calls << Call.new(iseq, environments, {}, {}, {}, false, false)).last

    # Whether this is a block of the statement that the call is running. A closure that it made earlier is a callee.
    def block_of?(call, trace)
      frame = @frames.reverse_each.find { |other| other.call.equal?(call) }
      return false unless trace.path == call.iseq.path && trace.lineno.between?(frame.statement, call.last_line)

      Closures.inside?(trace.binding, call.environments)
    end

    def line(trace)
      frame = @frames.last
      settle(frame) if frame.errors.any?
      # `require` and `eval` run lines without a call.
      stop(frame, frame.statement = trace.lineno) if frame.call && trace.path == frame.call.iseq.path
    end

    def raised(frame, error)
      return lose(error.message) if Evaluation::Aborted === error

      frame.errors << error
      frame.thrown = nil
      frame.ensuring = false
    end

    def lose(reason)
      return unless active?

      cancel
      @lines.emit('lost', reason:)
    end

    def rescued(frame, error)
      # Ruby unwinds from an overflow without events, so the mirror no longer matches the stack.
      return lose(OVERFLOWED) if SystemStackError === error && !frame.errors.last.equal?(error)

      report_thrown(frame, error)
      frame.errors.pop
    end

    # A line runs while an exception is about: in an `ensure` clause, or after something has rescued it unseen.
    def settle(frame)
      error = frame.errors.last
      return frame.errors.clear if $!.nil?
      return unless error.equal?($!)

      # Before 3.3 there is no event for a rescue.
      clause = caller_locations.find { |location| location.path != OWN_PATH }
      return rescued(frame, error) if RUBY_VERSION < '3.3' && clause.label.start_with?('rescue in')

      report_thrown(frame, error)
      frame.ensuring = true
    end

    def report_thrown(frame, error)
      return if frame.call.nil? || frame.thrown.equal?(error)

      frame.thrown = error
      stop(frame, frame.line) unless frame.call.announced
      @lines.emit('thrown', exception: Trace.describe(error)) if active?
    end

    # Ruby gives a frame's usual return event, with nil, when an exception, `throw` or `break` takes it away.
    def leave(trace)
      frame = @frames.last
      value = trace.event == :end ? nil : trace.return_value
      error = frame.errors.last if nil.equal?(value) && !handled?(frame, trace)
      report_thrown(frame, error) if error
      leave_followed(frame, trace, error, value) if frame.call
      @frames.pop
      pass_on(error) if error && @frames.any?
    end

    def pass_on(error)
      frame = @frames.last
      frame.errors << error
      frame.ensuring = false
    end

    # Whether the frame ends normally although it has an exception: C code rescued it, or an `ensure` clause returns.
    def handled?(frame, trace)
      return false if frame.call.nil? || frame.errors.empty?
      return true if trace.lineno != frame.line && exit_line?(frame, trace)

      frame.ensuring && source(frame).match?(/\A\s*return( nil)?\s*($|if\b|unless\b|#)/)
    end

    def exit_line?(frame, trace)
      Code.with_children(frame.call.iseq).any? { |iseq| Code.lines_of(iseq, trace.event).include?(trace.lineno) }
    end

    def source(frame) = Code.text_of(frame.call.iseq, frame.line)

    def leave_followed(frame, trace, error, value)
      at_exit = error.nil? && exit_line?(frame, trace)
      outer = @frames[0...-1].reverse.find { |other| other.call.equal?(frame.call) }
      return leave_block(frame, outer, at_exit) if outer

      stop(frame, frame.line)
      return unless active?

      has_value = at_exit || !nil.equal?(value) || source(frame).match?(/\breturn\b/)
      outcome = error ? { exception: Trace.describe(error) } : {}
      outcome[:value] = Inspector.shown(value, @lines.budget).merge(name: '') if has_value && !error
      @lines.emit(error ? 'raised' : 'returned', **outcome)
      @calls.pop
      finish if @calls.empty?
    end

    # The server may be many lines behind, and is to end the program as soon as the call is over.
    def finish
      cancel
      @connection.stop('step') unless @wanted
    end

    # A block goes back to the line that runs it, as a loop goes back to its head. That line is then credited with the
    # block's next arguments, and with what is done with the result. A jump out of the block stays on its own line.
    def leave_block(frame, outer, at_exit)
      outer.line = frame.line unless at_exit
      outer.thrown = frame.thrown if frame.thrown
      stop(frame, outer.line)
    end

    def stop(frame, line)
      return unless active?

      @lines.emit('entered') unless frame.call.announced
      frame.call.announced = true
      frame.line = line
      choose_callees
      return @lines.full? ? lose(TOO_LONG) : @lines.tell(frame, @trace) if @wanted
      return Timeouts.hold_if_loaded { @lines.tell(frame, @trace) } unless @lines.stop_due?

      frame.call.told.clear
      @connection.stop('step', line:, assigned: frame.call.assigned)
    end
  end
end
