module McpDebugger
  # TracePoints on the methods of gems, each enabled as soon as the program has defined its method.
  class MethodHooks
    Hook = Struct.new(:method_name, :trace)

    def initialize
      # By the name of their class.
      @waiting = {}
      @enabled = []
      @definitions = TracePoint.new(:end) { |trace| enable(Preview.name_of(trace.self)) }
      @definitions.enable(target_thread: nil)
    end

    def add(class_name, (method_name, event), &)
      (@waiting[class_name] ||= []) << Hook.new(method_name, TracePoint.new(event, &))
      enable(class_name)
    end

    def cancel = [@definitions, *@enabled].each(&:disable)

    private

    def enable(class_name)
      owner = @waiting.key?(class_name) && Code.loaded_constant(class_name)
      return unless Module === owner

      ready, @waiting[class_name] = @waiting[class_name].partition { Code.defines?(owner, _1.method_name) }
      ready.each do |hook|
        hook.trace.enable(target: owner.instance_method(hook.method_name))
        @enabled << hook.trace
      rescue ArgumentError
        next # The program has a class of its own by that name, whose method has no such event.
      end
    end
  end
end
