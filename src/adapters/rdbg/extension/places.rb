module McpDebugger
  # Which places of the user's functions have run. A place is a line, or a `return` or `raise` that leaves one.
  # Ruby's `Coverage` has one user at a time, who may be the program, and reading it takes time for every loaded gem.
  class Places
    # A place's key is its line times KINDS, plus its kind.
    LINE = 0
    EXIT = 1
    RAISE = 2
    KINDS = 3

    # The block is called once a place has run.
    def initialize(connection, functions, &on_ran)
      @on_ran = on_ran
      @connection = connection
      @functions = functions
      @probes = []
      # By the path that events give, then by line.
      @by_line = {}
      # Those that have seen something since the last `reset`.
      @touched = []
      @last_id = 0
      @unannounced = []
      @ran = []
      @raises = TracePoint.new(:raise) { |trace| @by_line.dig(trace.path, trace.lineno)&.raised(trace) }
      @raises.enable(target_thread: nil)
    end

    def add(root)
      by_line = @by_line[root.iseq.path] ||= {}
      root.with_inner.each do |function|
        @probes << Probe.new(function, self)
        (function.lines | function.exits).each { |line| by_line[line] = @probes.last }
      end
    end

    def cancel
      @raises.disable
      @probes.each(&:cancel)
    end

    def touch(probe) = @touched << probe

    # Has each place be told again when it next runs.
    def reset = @touched.shift(@touched.size).each(&:reset)

    def create(function, trace, key)
      id = @last_id += 1
      @unannounced << [id, @functions.id_of(function, trace), *key.divmod(KINDS)]
      id
    end

    def ran(id)
      @ran << id
      @on_ran.call
    end

    # The places that have run since the last call.
    def take
      ran = @ran.shift(@ran.size)
      @connection.emit('mcpCode', places: @unannounced.shift(@unannounced.size)) if @unannounced.any?
      ran
    end

    # Watches one function. Once it is hot, only the lines that have not run are watched, each by itself.
    class Probe
      # About as many events as take the time of enabling and disabling one TracePoint.
      EVENTS_FOR_A_SWITCH = 25

      def initialize(function, places)
        @function = function
        @places = places
        @patience = EVENTS_FOR_A_SWITCH * (function.lines.size + 2)
        @events = 0
        # Both by a place's key.
        @ids = {}
        @seen = {}
        @single_lines = {}
        # A method such as `def total = 0` has no line event.
        @exits = function.lines.empty? ? function.exits : function.exits & (function.lines - [function.last_line])
        @lines = TracePoint.new(:line) { |trace| line(trace) } if function.lines.any?
        @returns = TracePoint.new(function.block? ? :b_return : :return) { |trace| leave(trace) } if @exits.any?
        reset
      end

      def reset
        @seen.clear
        @events = 0
        @single_lines.each_value(&:disable)
        [@lines, @returns].each { |trace| trace.enable(target: @function.iseq) if trace && !trace.enabled? }
      end

      def cancel = [@lines, @returns, *@single_lines.values].compact.each(&:disable)

      def raised(trace) = see(trace, RAISE, [trace.lineno])

      private

      def line(trace)
        see(trace, LINE, @function.lines) unless @seen[trace.lineno * KINDS]
        watch_singly if (@events += 1) == @patience
      end

      def leave(trace)
        return if @seen[(trace.lineno * KINDS) + EXIT]

        see(trace, EXIT, @exits)
        @returns.disable if @exits.all? { |line| @seen[(line * KINDS) + EXIT] }
      end

      # A TracePoint also sees the functions inside its target.
      def see(trace, kind, own)
        key = (trace.lineno * KINDS) + kind
        return if @seen[key]

        @places.touch(self) if @seen.empty?
        @seen[key] = true
        @places.ran(@ids[key] ||= @places.create(@function, trace, key)) if own.include?(trace.lineno)
      end

      def watch_singly
        @function.lines.each do |line|
          single = @single_lines[line] ||= TracePoint.new(:line) do |trace|
            see(trace, LINE, @function.lines)
            trace.disable
          end
          single.enable(target: @function.iseq, target_line: line) unless @seen[line * KINDS] || single.enabled?
        end
        @lines.disable
      end
    end
  end
end
