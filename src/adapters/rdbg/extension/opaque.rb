module McpDebugger
  # Text for the objects of Ruby's own classes, whose state is not in instance variables. It runs no code of the user's.
  module Opaque
    # The `inspect` of these reads only the object itself. For the first kind, it says all that the value is.
    VALUES = %w[Rational Complex Regexp Time Date BigDecimal Encoding MatchData Pathname].freeze
    OTHERS = %w[Proc UnboundMethod IO Dir Thread Fiber File::Stat Process::Status Addrinfo URI::Generic IPAddr].freeze

    class << self
      # Nil for an object that is shown by its instance variables.
      def preview(value, depth)
        case value
        when Module then Preview.name_of(value)
        when Method then "#<Method: #{Preview.name_of(value.owner)}##{value.name}>"
        when Range then range(value, depth)
        when Exception then "#<#{Preview.name_of(Preview.class_of(value))}: #{stored_message(value)}>"
        else text(value, VALUES + OTHERS)
        end
      end

      # Nil unless the value is of one of these classes. A subclass's `inspect`, and the user's, are passed over.
      def text(value, names)
        owner = Preview.kinds_of(value).find { names.include?(Preview.name_of(_1)) }
        inspect = owner&.instance_method(:inspect)
        Preview.text(inspect.bind_call(value)) if inspect && !McpDebugger.user_path?(inspect.source_location&.first)
      end

      # What the exception was raised with.
      def stored_message(error)
        # Before 3.4, Ruby words this one only when asked, and calls the receiver's `inspect` for it.
        return "undefined name `#{error.name}'" if RUBY_VERSION < '3.4' && unworded?(error)

        Preview.text(Preview.core(Exception, :to_s, error))
      end

      def computes_message?(error)
        paths = %i[message to_s].filter_map { Preview.core(Kernel, :method, error, _1).source_location&.first }
        paths.any? { !_1.start_with?(RbConfig::CONFIG['rubylibdir']) } || (RUBY_VERSION < '3.4' && unworded?(error))
      end

      # The stored message is not the real one where the class computes that, so the text then says so.
      def message(error, reason = 'was not called')
        return stored_message(error) unless computes_message?(error)

        fields = Preview.instance_variables_of(error).first(Preview::ITEMS)
        parts = [stored_message(error), *fields.map { |name, value| "#{name}=#{Preview.of(value, Preview::DEPTH)}" }]
        "#{parts.join(', ')} (its own `message` #{reason})"
      end

      private

      def unworded?(error)
        inside = NameError === error ? ObjectSpace.reachable_objects_from(error) : []
        inside.any? { Preview.name_of(Preview.class_of(_1)) == 'NameError::message' }
      end

      def range(value, depth)
        ends = %i[begin end].map { Preview.core(Range, _1, value) }
        dots = Preview.core(Range, :exclude_end?, value) ? '...' : '..'
        ends.map { nil.equal?(_1) ? '' : Preview.of(_1, depth + 1) }.join(dots)
      end
    end
  end
end
