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
      @runners = {}
      @trace = TracePoint.new(:raise) { |trace| raised(trace) }
      at_exit { escaped($!) }
    end

    def watch(filters)
      cancel
      @all = filters.include?('all')
      @trace.enable(target_thread: nil) unless filters.empty?
      {}
    end

    def cancel
      [@trace, *@runners.values].each(&:disable)
      [@raised, @runners].each(&:clear)
      @features = nil
    end

    private

    def raised(trace)
      error = trace.raised_exception
      return if SystemExit === error || SignalException === error || @raised.key?(error)
      return unless DEBUGGER__::ThreadClient.current.mcp_free?

      watch_runners
      @raised.shift if @raised.size >= KEPT
      @raised[error] = DEBUGGER__.mcp_capture_untidied(GEM_PATH)
      raiser = @raised[error].find { |frame| !frame.path.start_with?('<internal:') } if @all
      stop(error, unwound: false) if raiser && @connection.stops_in?(raiser.path)
    end

    def watch_runners
      return if @features == $LOADED_FEATURES.size

      @features = $LOADED_FEATURES.size
      Runner::ALL.each do |runner|
        next if @runners.key?(runner) || !runner.loaded?

        @runners[runner] = runner.hook(runner.catches) do |trace|
          error = runner.caught(trace)
          escaped(error, Preview.text(runner.name(trace.self))) if error && runner.fails?(trace.self, error)
        end
      end
    end

    def escaped(error, test = nil)
      frames = @raised[error] or return
      stop(error, unwound: true, test:) if frames.any? { |frame| @connection.stops_in?(frame.path) }
    end

    def stop(error, unwound:, test: nil)
      return if @connection.tracing? || !DEBUGGER__::ThreadClient.current.mcp_free?

      frames = FrameHooks.tidy(@raised[error])
      @raised[error] = false
      exception = {
        exceptionId: Preview.name_of(error.class),
        description: unwound ? Failures.final_message(error) : Opaque.message(error),
        breakMode: unwound ? 'unhandled' : 'always'
      }
      @connection.stop('exception', frames:, exception:, unwound:, details: { mcpTest: test }.compact)
    end
  end
end
