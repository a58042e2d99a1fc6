module McpDebugger
  # Tells an observer as each test starts and ends.
  class Tests
    Test = Struct.new(:name, :file, :line, :thread, :errors)

    def initialize(observer)
      @observer = observer
      @hooks = {}
      # By the runner's object.
      @running = {}.compare_by_identity
      @definitions = TracePoint.new(:end) do |trace|
        name = Preview.name_of(trace.self)
        watch(Runner::ALL.select { |runner| runner.class_name == name })
      end
      @definitions.enable(target_thread: nil)
      watch(Runner::ALL)
    end

    def running = @running.values

    def cancel = [@definitions, *@hooks.values.flatten].each(&:disable)

    private

    def watch(runners)
      runners.select(&:loaded?).each do |runner|
        @hooks[runner] ||= [
          runner.hook(runner.starts) { |trace| started(runner, trace.self) },
          runner.hook(runner.catches) { |trace| caught(runner, trace) },
          runner.hook(runner.ends) { |trace| ended(runner, trace.self) }
        ]
      end
    end

    # A test that another runs, as in the suite of a runner's plug-in, is part of that one.
    def started(runner, object)
      return if running.any? { |test| test.thread == Thread.current }

      file, line = runner.place(object)
      file &&= Preview.text(File.exist?(file) ? File.realpath(file) : file)
      test = Test.new(Preview.text(runner.name(object)), file, line, Thread.current, [])
      @observer.starting(test) { @running[object] = test }
    end

    def caught(runner, trace)
      error = runner.caught(trace)
      @running[trace.self]&.errors&.push(error) if error
    end

    def ended(runner, object)
      test = @running[object] or return
      state, error = runner.outcome(object, test.errors)
      exception = error && { type: Preview.name_of(error.class), message: Failures.final_message(error) }
      @observer.ending(test, state:, exception:) { @running.delete(object) }
    end
  end
end
