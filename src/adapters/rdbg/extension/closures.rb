module McpDebugger
  # Which call a block belongs to, and which block a variable belongs to.
  module Closures
    class << self
      # The tables of variables that a binding sees. Ruby has no name for these. The collector's view shows
      # them as internal objects that refer to themselves. Without that, every block of a method counts as each call's.
      def environments(binding)
        found = {}
        waiting = internals(binding)
        while (object = waiting.pop)
          next if found.key?(address = object.inspect)

          inner = internals(object)
          next unless inner.any? { |other| other.inspect == address }

          found[address] = object
          waiting.concat(inner)
        end
        found.values
      end

      # Whether the binding is that of a block made by the call with these environments.
      def inside?(binding, outer) = subset?(outer, environments(binding))

      # Whether the binding is that of the very frame with these environments.
      def same?(binding, wanted)
        own = environments(binding)
        own.size == wanted.size && subset?(wanted, own)
      end

      # The environments of the frame that has declared a variable of the first frame, if it is still on the stack.
      def owner_of(name, frames)
        home = frames.first.binding
        return unless home.local_variables.include?(name)

        declaring = frames.lazy.select { _1.binding && _1.iseq && Code.variables_of(_1.iseq)[:all].include?(name) }
        declaring.map { environments(_1.binding) }.find { |outer| inside?(home, outer) }
      end

      # For each variable of the blocks around the first frame: its block, and a number that tells it from namesakes.
      def scopes(frames)
        inner = frames.first.iseq
        blocks = frames.filter_map(&:iseq).uniq.select { _1.label.start_with?('block ') && _1.path == inner.path }
        around = blocks.select { |block| Code.with_children(block).include?(inner) }
        around.sort_by { -Code.with_children(_1).size }.each_with_index.with_object({}) do |(block, depth), scopes|
          Code.variables_of(block)[:all].each { |name| scopes[name] = [block, (block.first_lineno * 100) + depth] }
        end
      end

      private

      # `inspect` gives an object's address.
      def subset?(some, all) = (some.map(&:inspect) - all.map(&:inspect)).empty?

      def internals(object)
        all = ObjectSpace.reachable_objects_from(object).grep(ObjectSpace::InternalObjectWrapper)
        all.select { |inner| inner.type == :T_IMEMO }
      end
    end
  end
end
