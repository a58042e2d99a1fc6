module McpDebugger
  # Tells an observer as each test starts and ends.
  class Tests
    Test = Struct.new(:name, :file, :line, :thread, :errors)
    # A failed `assert_equal` begins its message here, for which it calls the user's `inspect`.
    DIFFER = ['Minitest::Assertions', %i[diff call]].freeze

    def initialize(observer)
      @observer = observer
      # By the runner's object.
      @running = {}.compare_by_identity
      @hooks = MethodHooks.new
      Runner::ALL.each { watch(_1) }
      [Runner::AGGREGATOR, DIFFER].each { |hook| @hooks.add(*hook) { @observer.failing(own) if own } }
    end

    def running = @running.values

    def cancel = @hooks.cancel

    private

    def own = running.find { |test| test.thread == Thread.current }

    def watch(runner)
      @hooks.add(runner.class_name, runner.starts) { |trace| started(runner, trace.self) }
      @hooks.add(runner.class_name, runner.catches) { |trace| caught(runner, trace) }
      @hooks.add(runner.class_name, runner.ends) { |trace| ended(runner, trace.self) }
    end

    # A test that another runs, as in the suite of a runner's plug-in, is part of that one.
    def started(runner, object)
      return if own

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
