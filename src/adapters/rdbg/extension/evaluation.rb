module McpDebugger
  # Runs code of the user's choosing as the program itself would, although the thread is inside one of our hooks.
  module Evaluation
    # Not a StandardError, so that a plain `rescue` lets it through.
    class Aborted < Exception; end # rubocop:disable Lint/InheritException

    # Ends an evaluation whose time is up. It counts as one of the debugger's threads.
    class Watchdog < Thread; end

    # In seconds: how long an evaluation may be blocked before the paused threads are let run, in case it needs one.
    PATIENCE = 1
    RELEASED = 'The evaluation was blocked, so the other threads ran until it ended.'.freeze

    @unhooked = 0

    class << self
      def running? = !@earlier_threads.nil?

      # Whether the current thread runs the program's own work. It is quick where nothing is being evaluated.
      def outside? = (@unhooked.zero? && !running?) || DEBUGGER__::ThreadClient.current.mcp_free?

      # Whether the evaluation under way has started this thread.
      def owns?(thread) = @earlier_threads&.none? { _1.equal?(thread) }

      # Ruby turns off every TracePoint inside a hook. The program's own must see this code: Zeitwerk sets up a
      # namespace's autoloads from one, and has only that one chance. Ours pass it over.
      def unhooked(&)
        @unhooked += 1
        client = DEBUGGER__::ThreadClient.current
        was_evaluating = client.mcp_evaluating
        client.mcp_evaluating = true
        in_hook? ? TracePoint.allow_reentry(&) : yield
      ensure
        @unhooked -= 1
        client.mcp_evaluating = was_evaluating
      end

      # rubocop:disable Naming/BlockForwarding -- Ruby 3.3.0 refuses an anonymous block inside another block.

      # For a held thread. Threads that the code starts or wakes run beside it.
      def run(seconds, &code)
        @earlier_threads = Thread.list
        in_trap? ? outside_trap { bounded(seconds, &code) } : bounded(seconds) { unhooked(&code) }
      ensure
        @earlier_threads = nil
      end

      # A paused main thread waits in a signal handler, where Ruby forbids locks, and so `require`. It keeps that
      # state for each fiber, and copies it into a new one, so this is made beforehand.
      def prepare_for_pause
        @fiber = Fiber.new(blocking: true) { |job| loop { job = Fiber.yield(job.call) } }
      end

      private

      def in_hook?
        TracePoint.allow_reentry { true }
      rescue RuntimeError
        false
      end

      def in_trap?
        Mutex.new.synchronize { false }
      rescue ThreadError
        !@fiber.nil?
      end

      def outside_trap
        locals = Thread.current.keys.to_h { [_1, Thread.current[_1]] }
        job = lambda do
          Thread.current.keys.union(locals.keys).each { Thread.current[_1] = locals[_1] }
          [yield, nil]
        rescue Exception => e # rubocop:disable Lint/RescueException -- It is raised again, outside the fiber.
          [nil, e]
        end
        value, error = @fiber.resume(job)
        error ? raise(error) : value
      end

      # The masks keep an abort that comes too late from reaching the program.
      def bounded(seconds, &code)
        Thread.handle_interrupt(Aborted => :never) do
          watchdog = Watchdog.new(Thread.current) { |thread| watch(thread, seconds) }
          Thread.handle_interrupt(Aborted => :immediate, &code)
        ensure
          watchdog&.kill&.join
        end
      end

      # rubocop:enable Naming/BlockForwarding

      def watch(thread, seconds)
        Thread.handle_interrupt(Object => :immediate) do
          sleep([seconds, PATIENCE].min)
          release_others if seconds > PATIENCE && thread.status == 'sleep'
          sleep([seconds - PATIENCE, 0].max)
          thread.raise(Aborted, "The evaluation was ended after #{seconds.round(1)} s.")
        end
      end

      # The gem holds each again at its first line after the evaluation.
      def release_others
        paused = Inspector.clients.select { _1.mcp_bystander && _1.waiting? }
        paused.each { _1 << :continue }
        McpDebugger.connection&.warn_user(RELEASED) if paused.any?
      end
    end
  end
end
