module McpDebugger
  # A data breakpoint: an expression is read again whenever the user's code starts a line, makes a call or ends one.
  class Watch
    # The id of the one data breakpoint. Those of other breakpoints start at 1.
    ID = 0
    # The protocol's budget for the value's content.
    NODES = 10_000
    # How far out the user's frame is looked for, through a library's.
    CALLERS = 200

    # `frames` begins with the one that gives the expression its meaning.
    def initialize(connection, expression, frames, stopped_at)
      @connection = connection
      @expression = expression
      @binding = frames.first.binding or raise 'That frame is native code, and has no variables.'
      @owner = Closures.owner_of(expression[/\A\s*([[:word:]]+)/, 1]&.to_sym, frames)
      @value = read
      # For each fiber, the line of the user's that it is running.
      @lines = ObjectSpace::WeakMap.new
      @lines[Fiber.current] = stopped_at
      @trace = TracePoint.new(:line, :call, :b_call, :return, :b_return) { |trace| follow(trace) }
      @trace.enable(target_thread: nil)
    end

    def cancel = @trace.disable

    private

    # A variable, or the words for a failure.
    def read
      Inspector.shown(Evaluation.unhooked { @binding.eval(@expression) }, NODES)
    rescue StandardError, ScriptError, SystemExit, SystemStackError => e
      Preview.failure(e)
    end

    def follow(trace)
      return unless @connection.stops_in?(trace.path) && DEBUGGER__::ThreadClient.current.mcp_free?
      # The server sees from the stack that the variable has gone.
      return trace.event == :line && @connection.stop('step') if @has_ended

      compare(trace)
      leaving = %i[return b_return].include?(trace.event)
      @has_ended = leaving && @owner && Closures.same?(trace.binding, @owner)
      @lines[Fiber.current] = leaving ? callers_line : trace.lineno
      @last = ([Thread.current, trace.path, trace.lineno] unless leaving)
    end

    def compare(trace)
      value = read
      return if value == @value

      @value = value
      # What has changed by the start of a call was changed by the caller.
      frames = DEBUGGER__.capture_frames(GEM_PATH).drop(1) if %i[call b_call].include?(trace.event)
      frames = frames&.drop_while { |frame| frame.iseq.nil? || !@connection.stops_in?(frame.path) }
      frames = nil if frames&.empty?
      details = { writeLine: (@lines[Fiber.current] unless frames), writeValue: (value if Hash === value), warning: }
      @connection.stop('data breakpoint', frames:, ids: [ID], details: details.compact)
    end

    def warning
      thread, path, line = @last
      return if thread.nil? || thread == Thread.current

      "The write may instead be another thread's, which was on line #{line} of #{Preview.text(File.basename(path))}."
    end

    # Newer versions of Ruby give the extension's own frames their caller's path.
    def callers_line
      programs = caller_locations(1, CALLERS).reject { |location| location.label.include?('McpDebugger') }
      programs.select { |location| @connection.stops_in?(location.path) }[1]&.lineno
    end
  end
end
