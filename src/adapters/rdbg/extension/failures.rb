module McpDebugger
  # Stops for exceptions. Whether one is rescued shows only later, so its frames are kept from when it was raised.
  class Failures
    KEPT = 32
    MESSAGE_SECONDS = 1

    # Ruby or the test runner is about to ask for it too, so here the exception's own method may run.
    def self.final_message(error)
      return Opaque.message(error) unless Opaque.computes_message?(error)

      Preview.text(Evaluation.run(MESSAGE_SECONDS) { error.message.to_s })
    rescue StandardError, ScriptError, SystemStackError, Evaluation::Aborted
      Opaque.message(error, 'gave no answer')
    end

    def initialize(connection)
      @connection = connection
      # From an exception to its frames, or to false once it has stopped the program.
      @raised = {}.compare_by_identity
      @stopped_tests = ObjectSpace::WeakMap.new
      @trace = TracePoint.new(:raise) { |trace| raised(trace) }
      at_exit { escaped($!) }
    end

    def watch(filters)
      cancel
      return {} if filters.empty?

      @all = filters.include?('all')
      @trace.enable(target_thread: nil)
      @hooks = MethodHooks.new
      watch_runners
      Requests.watch(@hooks) { |error| escaped(error) } if filters.include?('requests')
      {}
    end

    def cancel
      @trace.disable
      @hooks&.cancel
      @raised.clear
    end

    private

    def raised(trace)
      error = trace.raised_exception
      return if SystemExit === error || SignalException === error || @raised.key?(error)
      return unless DEBUGGER__::ThreadClient.current.mcp_free?

      @raised.shift if @raised.size >= KEPT
      frames = @raised[error] = DEBUGGER__.mcp_capture_untidied(GEM_PATH)
      raiser = frames.find { |frame| !frame.path.start_with?('<internal:') } if @all
      stop(error, frames, unwound: false, final: false) if raiser && @connection.stops_in?(raiser.path)
    end

    def watch_runners
      @mocks = Mocks.new(@hooks)
      Runner::ALL.each do |runner|
        @hooks.add(runner.class_name, runner.catches) do |trace|
          error = runner.caught(trace)
          failed(runner, trace.self, error, @raised[error], unwound: true) if @raised[error]
        end
      end
      @hooks.add(*Runner::AGGREGATOR) { aggregated(Runner.first_argument(_1)) }
    end

    # Under `aggregate_failures` nothing is raised. The test goes on, and may change its variables, so it stops here.
    def aggregated(error)
      frames = DEBUGGER__.mcp_capture_untidied(GEM_PATH)
      test = frames.map(&:self).find { Runner.of(_1) }
      failed(Runner.of(test), test, error, frames, unwound: false) if test
    end

    # A test stops once. The frames around it do not count, since the runner's launcher may be a file of the user's.
    def failed(runner, test, error, frames, unwound:)
      return if @stopped_tests.key?(test) || !runner.fails?(test, error)

      inside = frames.first(frames.rindex { test.equal?(_1.self) } || frames.size)
      expecting = @mocks.frames_for(error) unless inside.any? { McpDebugger.user_path?(_1.path) }
      return unless users?(expecting || inside)

      @stopped_tests[test] = true
      stop(error, expecting || frames, unwound: unwound || !expecting.nil?, test: Preview.text(runner.name(test)))
    end

    def escaped(error)
      frames = @raised[error] or return
      stop(error, frames, unwound: true) if users?(frames)
    end

    def users?(frames) = frames.any? { |frame| @connection.stops_in?(frame.path) }

    # `final` says that the exception is known to be a failure.
    def stop(error, frames, unwound:, final: true, test: nil)
      return if @connection.tracing? || !DEBUGGER__::ThreadClient.current.mcp_free?

      @raised[error] = false
      message = -> { final ? Failures.final_message(_1) : Opaque.message(_1) }
      exception = {
        exceptionId: Preview.name_of(error.class),
        description: message.call(error),
        breakMode: final ? 'unhandled' : 'always'
      }
      details = { mcpTest: test, mcpCause: Causes.of(error, @connection, &message) }.compact
      @connection.stop('exception', frames: FrameHooks.tidy(frames), exception:, unwound:, details:)
    end
  end
end
