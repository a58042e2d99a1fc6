module McpDebugger
  # Answers the requests of "Observing tests and calls", keeps the scope, and sends what has been recorded.
  class Observer
    PARALLEL = 'Tests ran at the same time in one process, so each is credited with the lines of the others.'.freeze
    TURN_SECONDS = 2

    def initialize(connection)
      @connection = connection
      @asked = {}
      @last_call_id = 0
      @sending = Mutex.new
    end

    def observe(asked)
      @asked = asked
      @tests = Tests.new(self)
      start_recording unless asked['test']
      {}
    end

    # A thread that runs no test is taken to work for the scope's.
    def in_scope?
      return true unless @asked['test']
      return false unless @scope

      @scope.thread == Thread.current || @tests.running.none? { |test| test.thread == Thread.current }
    end

    def next_call_id = @last_call_id += 1

    # The block adds the test to those that run.
    def starting(test)
      stop_calls if @asked.dig('calls', 'untilTests')
      divide
      yield
      warn_of_overlap if @places && @tests.running.size > 1
      tell(test, state: 'started')
      return if @scope_found || test.name != @asked['test']

      @scope_found = @scope = test
      start_recording
    end

    def failing(test)
      flush
      @connection.emit('mcpFailing', test: test.name)
    end

    # The block takes the test from those that run.
    def ending(test, **outcome)
      divide
      yield
      if test.equal?(@scope)
        [@places, @calls].compact.each(&:cancel)
        @scope = @places = @calls = nil
      end
      tell(test, **outcome)
    end

    # For the thread that is held at the start of the call.
    def record_call(arguments)
      client = DEBUGGER__::ThreadClient.current
      start_calls(arguments['calls'], arguments['budgetMs']) { Thread.current == client.thread && Evaluation.outside? }
      @calls.begin_at(client.mcp_frames.find(&:iseq))
      {}
    end

    # Records the calls of the evaluation that the block makes.
    def record_evaluation(wanted)
      return yield unless wanted

      thread = Thread.current
      begin
        start_calls(wanted, nil) { Thread.current == thread || Evaluation.owns?(Thread.current) }
        yield
      ensure
        stop_calls
      end
    end

    def stop_calls
      @calls&.cancel
      flush
      @calls = nil
    end

    def flush
      return {} unless @places || @calls

      in_turn do
        @calls&.take&.then { |body| @connection.emit('mcpCalls', **body) }
        send_places if @places
      end
      {}
    end

    def cancel = [@tests, @functions, @places, @calls].compact.each(&:cancel)

    private

    # Keeps two threads' events in order. A signal handler may not wait for a lock, and may have interrupted its holder.
    def in_turn
      deadline = Process.clock_gettime(Process::CLOCK_MONOTONIC) + TURN_SECONDS
      Thread.pass until (locked = @sending.try_lock) || Process.clock_gettime(Process::CLOCK_MONOTONIC) > deadline
      yield
    ensure
      @sending.unlock if locked
    end

    def functions
      @functions ||= Functions.new(@connection, ->(root) { [@places, @calls].compact.each { _1.add(root) } })
    end

    def start_recording
      if @asked['coverage']
        # A crash loses what has not been sent. The server then runs that test again, as the scope.
        @places = Places.new(@connection, functions) { flush if @scope || @tests.running.empty? }
        functions.roots.each { |root| @places.add(root) }
      end
      return unless @asked['calls']

      start_calls(@asked['calls'], @asked['budgetMs']) { in_scope? && Evaluation.outside? }
    end

    def start_calls(wanted, budget_ms, &)
      stop_calls
      @calls = Calls.new(self, functions, wanted, budget_ms, &)
      functions.roots.each { |root| @calls.add(root) }
    end

    # What has run so far belongs to the tests that run now.
    def divide
      flush
      @places&.reset
    end

    def send_places
      places = @places.take
      tests = @scope ? [@scope] : @tests.running
      tests.each { |test| @connection.emit('mcpRan', test: test.name, places:) }
      @connection.emit('mcpRan', places:) if tests.empty? && places.any?
    end

    def tell(test, **state) = @connection.emit('mcpTest', **test.to_h.slice(:name, :file, :line), **state)

    def warn_of_overlap
      @connection.warn_user(PARALLEL) unless @warned
      @warned = true
    end
  end

  # Sends what has been recorded as the process ends, also where it does so without its `at_exit` blocks.
  module ExitHooks
    def exit!(...)
      McpDebugger.flush
      super
    end

    [Kernel, Process].each { |owner| owner.singleton_class.prepend(self) }
    Kernel.prepend(dup.tap { |hooks| hooks.send(:private, :exit!) })

    at_exit { McpDebugger.flush }
  end
end
