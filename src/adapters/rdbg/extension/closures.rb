module McpDebugger
  # Which call a block belongs to, and which block a variable belongs to.
  module Closures
    class << self
      # The tables of variables that a binding sees. Ruby has no name for these. The collector's view shows
      # them as internal objects that refer to themselves. Without that, every block of a method counts as each call's.
      def environments(binding)
        found = []
        waiting = internals(binding)
        while (object = waiting.pop)
          next if found.any? { |other| same?(other, object) }

          inner = internals(object)
          next unless inner.any? { |other| same?(other, object) }

          found << object
          waiting.concat(inner)
        end
        found
      end

      # Whether the binding is that of a block made by the call with these environments.
      def inside?(binding, outer)
        own = environments(binding)
        outer.all? { |wanted| own.any? { |other| same?(other, wanted) } }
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

      def internals(object)
        all = ObjectSpace.reachable_objects_from(object).grep(ObjectSpace::InternalObjectWrapper)
        all.select { |inner| inner.type == :T_IMEMO }
      end

      # `inspect` gives the object's address.
      def same?(one, other) = one.inspect == other.inspect
    end
  end
end
