module McpDebugger
  # Which places of the user's functions have run. A place is a line, or an early `return`, which is a branch.
  # Ruby's `Coverage` has one user at a time, who may be the program, and reading it takes time for every loaded gem.
  class Places
    def initialize(connection, functions)
      @connection = connection
      @functions = functions
      @probes = []
      # Those that have seen something since the last `reset`.
      @touched = []
      @last_id = 0
      @unannounced = []
      @ran = []
    end

    def add(root) = root.with_inner.each { |function| @probes << Probe.new(function, self) }

    def cancel = @probes.each(&:cancel)

    def touch(probe) = @touched << probe

    # Has each place be told again when it next runs.
    def reset = @touched.shift(@touched.size).each(&:reset)

    def create(function, trace, key)
      id = @last_id += 1
      @unannounced << [id, @functions.id_of(function, trace), key.abs, key.negative? ? 1 : 0]
      id
    end

    def ran(id) = @ran << id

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
        # Both by line, which is negative for an exit.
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

      private

      def line(trace)
        line = trace.lineno
        see(line, trace, @function.lines) unless @seen[line]
        watch_singly if (@events += 1) == @patience
      end

      def leave(trace)
        key = -trace.lineno
        return if @seen[key]

        see(key, trace, @exits)
        @returns.disable if @exits.all? { |line| @seen[-line] }
      end

      # A TracePoint also sees the functions inside its target.
      def see(key, trace, own)
        @places.touch(self) if @seen.empty?
        @seen[key] = true
        @places.ran(@ids[key] ||= @places.create(@function, trace, key)) if own.include?(key.abs)
      end

      def watch_singly
        @function.lines.each do |line|
          single = @single_lines[line] ||= TracePoint.new(:line) do |trace|
            see(line, trace, @function.lines)
            trace.disable
          end
          single.enable(target: @function.iseq, target_line: line) unless @seen[line] || single.enabled?
        end
        @lines.disable
      end
    end
  end
end
