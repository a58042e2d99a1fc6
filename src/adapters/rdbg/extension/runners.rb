module McpDebugger
  # What we know of a test runner. Each keeps a test in one object, an instance of `class_name`.
  # `starts`, `ends` and `catches` are each a method of that class and an event. The last takes in what escapes a test.
  class Runner
    # The classes that users write their tests in.
    TEST_CLASSES = %w[Minitest::Test Test::Unit::TestCase RSpec::Core::ExampleGroup].freeze
    # The method that takes in a failure under `aggregate_failures`, after which the test goes on.
    AGGREGATOR = ['RSpec::Expectations::FailureAggregator', %i[call call]].freeze

    def self.test_class?(owner)
      Preview.core(Module, :ancestors, owner).any? { TEST_CLASSES.include?(Preview.name_of(_1)) }
    end

    # The runner whose test this object is.
    def self.of(object)
      names = Preview.kinds_of(object).map { Preview.name_of(_1) }
      ALL.find { names.include?(_1.class_name) }
    end

    def self.first_argument(trace) = trace.binding.local_variable_get(trace.parameters.first.last)

    def starts = %i[run call]
    def ends = %i[run return]
    def caught(trace) = Runner.first_argument(trace)

    # The state of a test that has ended, and what failed it.
    def outcome(test, errors)
      failure = errors.find { |error| fails?(test, error) }
      return ['failed', failure] if failure

      [errors.empty? ? 'passed' : 'skipped']
    end

    private

    def method_place(test, name)
      test.class.instance_method(name).source_location if test.class.method_defined?(name)
    end

    # Its specs too.
    class Minitest < Runner
      def class_name = 'Minitest::Test'
      def catches = %i[capture_exceptions return]
      def caught(trace) = trace.self.failures.last&.error
      def fails?(_test, error) = !error.is_a?(::Minitest::Skip)
      def name(test) = "#{test.class.name}##{test.name}"
      def place(test) = method_place(test, test.name)
    end

    # The gem test-unit.
    class TestUnit < Runner
      def class_name = 'Test::Unit::TestCase'
      def catches = %i[handle_exception call]
      def fails?(_test, error) = !%w[Test::Unit::PendedError Test::Unit::OmittedError].include?(error.class.name)
      def name(test) = test.name
      def place(test) = method_place(test, test.method_name)

      # `pend` with a block lets no exception escape.
      def outcome(test, errors) = errors.empty? && !test.passed? ? ['skipped'] : super
    end

    # An example whose `before(:context)` has failed starts and finishes, but is never run.
    class RSpec < Runner
      def class_name = 'RSpec::Core::Example'
      def starts = %i[start call]
      def ends = %i[finish return]
      def catches = %i[set_exception call]
      def fails?(test, error) = !test.pending? || error.is_a?(::RSpec::Core::Pending::PendingExampleFixedError)
      def place(test) = test.metadata.values_at(:absolute_file_path, :line_number)

      # Descriptions need not differ, and an example without one gets it only once it has run.
      def name(test)
        described = test.metadata[:description_args].empty? ? test.example_group : test
        "#{test.id} #{described.metadata[:full_description]}"
      end

      def outcome(test, _errors)
        status = test.execution_result.status
        [status == :pending ? 'skipped' : status.name, test.exception]
      end
    end

    ALL = [Minitest.new, TestUnit.new, RSpec.new].freeze
  end
end
