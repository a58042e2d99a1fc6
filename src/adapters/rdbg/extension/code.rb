module McpDebugger
  # What Ruby's compiled code (an "iseq": a file, method, block or rescue clause) says about lines and names.
  module Code
    class << self
      def loaded
        all = []
        ObjectSpace.each_iseq { |iseq| all << iseq }
        all
      end

      # Code from `eval` may claim a file's name.
      def from_file?(iseq) = iseq.type != :eval

      def with_children(iseq)
        all = [iseq]
        iseq.each_child { |child| all.concat(with_children(child)) }
        all
      end

      def lines_of(iseq, event = :line) = iseq.trace_points.filter_map { |line, kind| line if kind == event }

      # Empty where the source cannot be read.
      def text_of(iseq, line, last = line)
        File.foreach(iseq.absolute_path || iseq.path, mode: 'rb').first(last).drop(line - 1).join
      rescue SystemCallError
        ''
      end

      # The names of its parameters, and those of all its variables. Only the array form of an iseq has them.
      def variables_of(iseq)
        (@variables ||= {})[iseq] ||= begin
          sizes, names = iseq.to_a.values_at(4, 10)
          { parameters: names.first(sizes[:arg_size]), all: names }
        end
      end

      # Nil where it is not there. It sets off no autoload.
      def loaded_constant(name)
        name.split('::').reduce(Object) do |outer, part|
          break unless outer.is_a?(Module) && outer.const_defined?(part, false) && !outer.autoload?(part)

          outer.const_get(part)
        end
      end

      def method?(iseq) = lines_of(iseq, :call).any?

      def block?(iseq) = lines_of(iseq, :b_call).any?

      def module_of(receiver) = Module === receiver ? receiver : Preview.class_of(receiver)

      # Whether the module itself has the method, rather than an ancestor.
      def defines?(owner, name)
        %i[method_defined? private_method_defined?].any? { |test| Preview.core(Module, test, owner, name, false) }
      end

      # As a frame has it since Ruby 3.4.
      def method_name(label, owner, receiver)
        return label unless owner

        is_singleton = Preview.core(Module, :singleton_class?, owner)
        if is_singleton
          ancestors = Preview.core(Module, :ancestors, module_of(receiver))
          owner = ancestors.find { |candidate| Preview.core(Kernel, :singleton_class, candidate).equal?(owner) }
        end
        name = owner && Preview::NAME.bind_call(owner)
        return label if name.nil? || name.start_with?('#')

        "#{name}#{is_singleton ? '.' : '#'}#{label}"
      end

      # The line itself if it has code, else the next one of the same body.
      def line_with_code(asked, code)
        return asked if code.any? { |iseq| lines_of(iseq).include?(asked) }

        around = code.select { |iseq| iseq.first_lineno <= asked && asked <= iseq.last_line }.max_by(&:first_lineno)
        around && lines_of(around).select { |line| line > asked }.min
      end
    end
  end
end
