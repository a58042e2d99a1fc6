module McpDebugger
  # Stops for exceptions. Whether one is rescued shows only later, so its frames are kept from when it was raised.
  class Failures
    KEPT = 32
    MESSAGE_SECONDS = 1

    # Where each test runner takes in what escapes a test: the class, the method, the event, and the exception then.
    RUNNERS = [
      ['Minitest::Test', :capture_exceptions, :return, ->(trace) { trace.self.failures.last&.error }],
      ['Test::Unit::TestCase', :handle_exception, :call, ->(trace) { first_argument(trace) }],
      ['RSpec::Core::Example', :set_exception, :call, ->(trace) { first_argument(trace) }]
    ].freeze
    HARMLESS = %w[Minitest::Skip Test::Unit::PendedError Test::Unit::OmittedError].freeze

    def self.first_argument(trace) = trace.binding.local_variable_get(trace.parameters.first.last)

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
    end

    private

    def raised(trace)
      error = trace.raised_exception
      return if SystemExit === error || SignalException === error || @raised.key?(error)
      return unless DEBUGGER__::ThreadClient.current.mcp_free?

      watch_runners
      @raised.shift if @raised.size >= KEPT
      @raised[error] = DEBUGGER__.capture_frames(GEM_PATH)
      raiser = @raised[error].find { |frame| !frame.path.start_with?('<internal:') } if @all
      stop(error, unwound: false) if raiser && @connection.stops_in?(raiser.path)
    end

    def watch_runners
      RUNNERS.each do |name, method, event, error_of|
        runner = Code.loaded_constant(name) unless @runners.key?(name)
        next unless runner && defines?(runner, method)

        @runners[name] = TracePoint.new(event) { |trace| escaped(error_of.call(trace)) }
        @runners[name].enable(target: runner.instance_method(method))
      end
    end

    def defines?(owner, method) = owner.method_defined?(method) || owner.private_method_defined?(method)

    def escaped(error)
      frames = @raised[error]
      return if !frames || HARMLESS.include?(error.class.name)

      stop(error, unwound: true) if frames.any? { |frame| @connection.stops_in?(frame.path) }
    end

    # Ruby or the test runner is about to ask for it too, so here the exception's own method may run.
    def final_message(error)
      return Opaque.message(error) unless Opaque.computes_message?(error)

      Preview.text(Evaluation.run(MESSAGE_SECONDS) { error.message.to_s })
    rescue StandardError, ScriptError, SystemStackError, Evaluation::Aborted
      Opaque.message(error, 'gave no answer')
    end

    def stop(error, unwound:)
      return if @connection.tracing? || !DEBUGGER__::ThreadClient.current.mcp_free?

      frames = @raised[error]
      @raised[error] = false
      exception = {
        exceptionId: Preview.name_of(error.class),
        description: unwound ? final_message(error) : Opaque.message(error),
        breakMode: unwound ? 'unhandled' : 'always'
      }
      @connection.stop('exception', frames:, exception:, unwound:)
    end
  end
end
