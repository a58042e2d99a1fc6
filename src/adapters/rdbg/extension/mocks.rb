module McpDebugger
  # RSpec finds an expected message missing only after its example has ended. So the frames that expect it are kept.
  class Mocks
    KEPT = 256
    EXPECTING = {
      'RSpec::Mocks::Proxy' => :add_message_expectation,
      'RSpec::Mocks::AnyInstance::Recorder' => :should_receive
    }.freeze
    Expectation = Struct.new(:method_name, :frames)

    def initialize(hooks)
      @expectations = []
      hooks.add('RSpec::Mocks::Space', %i[reset_all call]) { @expectations.clear }
      EXPECTING.each do |class_name, name|
        hooks.add(class_name, [name, :call]) { |trace| keep(Runner.first_argument(trace)) }
      end
    end

    # RSpec puts the expectation's line first in the backtrace. For `any_instance` it only names the method.
    def frames_for(error)
      return unless Preview.name_of(Preview.class_of(error)) == 'RSpec::Mocks::MockExpectationError'

      place = error.backtrace&.first.to_s
      named = @expectations.select { error.message.include?(_1.method_name) }
      found = [*named, *@expectations].find do |expectation|
        expectation.frames.any? { place.start_with?("#{_1.location.path}:#{_1.location.lineno}:") }
      end
      (found || named.first)&.frames
    end

    private

    def keep(method_name)
      @expectations.shift if @expectations.size >= KEPT
      @expectations << Expectation.new(method_name.to_s, DEBUGGER__.mcp_capture_untidied(GEM_PATH))
    end
  end
end
