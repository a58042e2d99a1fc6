module McpDebugger
  # A method of the user's, or a block that is in no method.
  class Function
    # `lines` are those of its own code and of the blocks that are part of it. `inner` are the functions inside it.
    attr_reader :iseq, :first_line, :last_line, :lines, :inner
    # Nil until the server has been told of it.
    attr_accessor :id

    # The outermost functions in some code. `owner` is the function around that code.
    def self.find(iseq, owner = nil)
      is_method = Code.method?(iseq)
      # Ruby's events do not tell two blocks on one line apart.
      is_part = owner && (!owner.block? || owner.first_line == iseq.first_lineno)
      function = new(iseq, !is_method) if is_method || (!is_part && Code.block?(iseq))
      (function || owner)&.include(iseq)
      found = []
      iseq.each_child { |child| found.concat(find(child, function || owner)) }
      return found unless function

      function.inner.concat(found)
      [function]
    end

    def initialize(iseq, block)
      @iseq = iseq
      @block = block
      @first_line = iseq.first_lineno
      @last_line = iseq.last_line
      @lines = []
      @inner = []
    end

    def include(part)
      @lines |= Code.lines_of(part)
      @rescues ||= part.label.start_with?('rescue in ')
      @shares_line = true if part != iseq && Code.block?(part) && part.first_lineno == first_line
    end

    def block? = @block

    # Whether it has a block on its first line.
    def shares_line? = @shares_line

    def rescues? = @rescues

    def file = iseq.absolute_path

    def covers?(line) = line.between?(first_line, last_line)

    def with_inner = [self, *inner.flat_map(&:with_inner)]

    # The lines at which it returns.
    def exits = @exits ||= Code.lines_of(iseq, block? ? :b_return : :return).uniq

    # A `return` in a block leaves the method at a line that is no exit.
    def says_return?
      @says_return = Code.text_of(iseq, first_line, last_line).match?(/\breturn\b/) if @says_return.nil?
      @says_return
    end

    # Only a call shows which class a method is in. `place` is an event in it.
    def describe(place)
      owner = block? ? Code.module_of(place.self) : place.defined_class
      name = Preview.text(block? ? iseq.label : Code.method_name(iseq.label, owner, place.self))
      { name:, file: Preview.text(file), line: first_line, isTest: !owner.nil? && Runner.test_class?(owner) }
    end
  end

  # The user's functions in the files that are loaded, now or later.
  class Functions
    # The outermost ones.
    attr_reader :roots

    # `on_load` is given each outermost function of a file that is loaded later.
    def initialize(connection, on_load)
      @connection = connection
      @last_id = 0
      code = Code.loaded.select { |iseq| users?(iseq) }
      children = []
      code.each { |iseq| iseq.each_child { |child| children << child } }
      @roots = (code - children).flat_map { |iseq| Function.find(iseq) }
      @loads = TracePoint.new(:script_compiled) do |trace|
        iseq = trace.instruction_sequence
        Function.find(iseq).each { |root| @roots << root }.each(&on_load) if !trace.eval_script && users?(iseq)
      end
      @loads.enable(target_thread: nil)
    end

    def cancel = @loads.disable

    def id_of(function, place)
      function.id ||= begin
        id = @last_id += 1
        @connection.emit('mcpCode', functions: [function.describe(place).merge(id:)])
        id
      end
    end

    private

    def users?(iseq) = McpDebugger.user_path?(iseq.absolute_path) && Code.from_file?(iseq)
  end
end
