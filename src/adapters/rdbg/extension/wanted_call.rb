module McpDebugger
  # The call that the server wants followed in an evaluation, by default the expression's outermost.
  class WantedCall
    def initialize(connection, asked, expression)
      @connection = connection
      @file = "/#{asked['file'].delete_prefix('/')}" if asked['file']
      @function = asked['function'] || name_in(RubyVM::AbstractSyntaxTree.parse(expression))
      @name = @function.rpartition(/[#.]/).last
      @left = asked['call']
    end

    # Whether this event starts it. The block gives the new frame's code.
    def starts?(trace)
      return false unless %i[call b_call].include?(trace.event) && @connection.stops_in?(trace.path)
      return false unless @connection.breakpoints.calls?(trace, @function)

      iseq = yield
      iseq.label == @name && (@file.nil? || iseq.absolute_path&.end_with?(@file)) && (@left -= 1).zero?
    end

    private

    def name_in(node)
      case node&.type
      when :SCOPE, :BLOCK, :LASGN, :DASGN, :IASGN, :GASGN then name_in(node.children.last)
      when :ITER then name_in(node.children.first)
      when :CALL, :QCALL, :OPCALL, :FCALL, :VCALL then node.children.grep(Symbol)[0].name.sub(/\Anew\z/, 'initialize')
      else raise 'The expression is no call by name, so give `function`.'
      end
    end
  end
end
