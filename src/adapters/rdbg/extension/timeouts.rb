module McpDebugger
  # Keeps the time that the program spends paused from running out a `Timeout.timeout`.
  #
  # From version 0.3, that library has one thread that asks each `Request` for its deadline, again after every wait.
  # Where there is no such class, the timer cannot be held, and a stop inside one has a warning.
  module Timeouts
    NOT_HELD = 'This version of Timeout.timeout cannot be held, so it counts the time spent paused.'.freeze

    # The seconds of all earlier pauses, and when the present one began. One array, so that it changes at once.
    @paused = [0, nil]

    # Moves a deadline on by the time paused since it was set.
    module RequestHooks
      def initialize(...)
        super
        @mcp_start = Timeouts.paused
        @mcp_ticks = Evaluation.running? && !DEBUGGER__::ThreadClient.current.mcp_free?
      end

      # A request that is older than the hook was made since the pause before it.
      def deadline = @mcp_ticks ? super : super + Timeouts.paused - (@mcp_start || Timeouts.hooked_at)

      def expired?(now) = now >= deadline
    end

    class << self
      attr_reader :hooked_at

      def paused
        total, since = @paused
        since ? total + now - since : total
      end

      def hold
        hook if !hooked_at && Object.const_defined?(:Timeout, false)
        @paused = [paused, now]
        yield
      ensure
        @paused = [paused, nil]
      end

      # For a moment in which the program cannot load the library.
      def hold_if_loaded(&) = Object.const_defined?(:Timeout, false) ? hold(&) : yield

      def thread?(thread) = thread.name&.start_with?('Timeout')

      def warning(frames)
        return if hooked_at || @has_warned || frames.none? { _1.path&.end_with?('/timeout.rb') }

        @has_warned = true
        NOT_HELD
      end

      private

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

      def hook
        request = Code.loaded_constant('Timeout::Request')
        return unless request && %i[deadline expired?].all? { request.method_defined?(_1) }

        @hooked_at = paused
        request.prepend(RequestHooks)
      end
    end
  end
end
