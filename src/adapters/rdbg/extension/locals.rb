module McpDebugger
  # A frame's variables, and which of them are parameters or belong to a block.
  module Locals
    # What stays the same while a frame runs.
    Layout = Struct.new(:location, :parameters, :scopes)
    NUMBERED = (1..9).map { :"_#{_1}" }.freeze

    class << self
      # Of the first frame, which is followed by its callers.
      def layout(frames)
        frame = frames.first
        return Layout.new(frame.location, [], {}) unless frame.iseq

        Layout.new(frame.location, [*Code.variables_of(frame.iseq)[:parameters], 'self'], Closures.scopes(frames))
      end

      def names(binding) = binding.local_variables - NUMBERED

      # Yields each name and its value.
      def each(binding, names = names(binding))
        names.each { |name| yield name, binding.local_variable_get(name) }
        yield 'self', binding.receiver if Preview.count(binding.receiver).positive?
      end

      # The block shows the value. `assigned` comes from a trace.
      def describe(layout, assigned, name, value)
        block, scope = layout.scopes[name]
        unset = assigned && block && unassigned?(assigned, block, name, value)
        shown = unset ? { value: '<uninitialized>', variablesReference: 0 } : yield
        shown[:name] = name.to_s
        shown[:mcpParameter] = layout.parameters.include?(name)
        shown[:mcpScope] = scope if scope
        shown
      end

      private

      def unassigned?(assigned, block, name, value)
        return false if Code.variables_of(block)[:parameters].include?(name)

        names = assigned[block.first_lineno] ||= {}
        names[name] = true unless nil.equal?(value)
        !names.key?(name)
      end
    end
  end
end
