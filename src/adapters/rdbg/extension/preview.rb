module McpDebugger
  # Values as short text, and their children. The work is bounded, whatever the value's size.
  # No method of the program's or of a gem's runs: an `inspect` or a `size` may query a database, or never return.
  module Preview
    ITEMS = 20
    ROOM = 600
    # The protocol's limit.
    MAX_TEXT = 8192
    DEPTH = 2
    HAS_DATA = RUBY_VERSION >= '3.2'

    # A program may redefine any of these, and a BasicObject has none.
    KERNEL = %i[class instance_variables instance_variable_get].to_h { [_1, Kernel.instance_method(_1)] }.freeze
    NAME = Module.instance_method(:name)

    class << self
      def class_of(value) = KERNEL[:class].bind_call(value)

      def name_of(owner) = NAME.bind_call(owner) || '(anonymous class)'

      def kinds_of(value) = core(Module, :ancestors, class_of(value))

      # Calls the core class's method, whatever a subclass or the object itself has made of it.
      def core(owner, name, value, ...) = owner.instance_method(name).bind_call(value, ...)

      def set?(value) = name_of(class_of(value)) == 'Set'

      def text(string)
        string = string.dup.force_encoding('UTF-8') if [Encoding::BINARY, Encoding::US_ASCII].include?(string.encoding)
        string.encode('UTF-8', invalid: :replace, undef: :replace).scrub
      end

      def failure(error)
        is_ours = error.instance_of?(RuntimeError) || Evaluation::Aborted === error
        text(is_ours ? error.message : "#{error.class}: #{error.message}")
      end

      # `inspect` escapes all but ASCII when the locale is C.
      def quote(string)
        quoted = text(core(String, :inspect, string))
        return quoted if Encoding.default_external == Encoding::UTF_8

        quoted.gsub(/\\\\|\\u(\h{4})|\\u\{(\h+)\}/) do |escape|
          character = Regexp.last_match.captures.compact.first&.hex&.chr('UTF-8')
          character&.match?(/[[:print:]]/) ? character : escape
        end
      end

      # No further item is begun once a list is longer than `room`.
      def of(value, depth = 0, room = ROOM)
        case value
        when Integer, Float, nil, true, false then value.inspect
        when Symbol then text(value.inspect)
        when String then cut_string(String.new(value), depth.zero? && room == ROOM ? MAX_TEXT : room)
        when Array then list(value, '[', ']', depth, room) { |_, item| item }
        when Hash then list(value, '{', '}', depth, room) { |key, item| entry(key, item) }
        else object(value, depth, room)
        end
      rescue StandardError, ScriptError, SystemStackError => e
        "(it cannot be read: #{failure(e)})"
      end

      def count(value)
        return core(Array, :size, value) if Array === value
        return core(Hash, :size, value) if Hash === value
        return value.size if set?(value)

        (record?(value) ? members(value) : KERNEL[:instance_variables].bind_call(value)).size
      end

      # Pairs of a name and a value.
      def children(value, start, count)
        if Hash === value
          first_pairs(value, start + count).drop(start).map { |key, item| [of(key, 1), item] }
        elsif Array === value || set?(value)
          items = Array === value ? core(Array, :first, value, start + count) : value.first(start + count)
          items.drop(start).each_with_index.map { |item, index| ["[#{start + index}]", item] }
        else
          fields(value).drop(start).first(count)
        end
      end

      def record?(value) = Struct === value || (HAS_DATA && Data === value)

      def members(record) = core(Struct === record ? Struct : Data, :to_h, record).to_a

      def instance_variables_of(value)
        KERNEL[:instance_variables].bind_call(value).map { [_1, KERNEL[:instance_variable_get].bind_call(value, _1)] }
      end

      private

      def first_pairs(hash, count)
        pairs = []
        core(Hash, :each_pair, hash) { |pair| pairs.size < count ? pairs << pair : break }
        pairs
      end

      def entry(key, item) = key.match?(/\A:\w+\z/) ? "#{key[1..]}: #{item}" : "#{key} => #{item}"

      def fields(value) = record?(value) ? members(value) : instance_variables_of(value)

      def object(value, depth, room)
        name = name_of(class_of(value))
        return list(value, 'Set[', ']', depth, room) { |_, item| item } if set?(value)

        told = Opaque.preview(value, depth)
        return cut_text(told) if told
        return "#<#{name}>" if count(value).zero?

        list(value, "#<#{name} ", '>', depth, room) { |field, item| "#{field}=#{item}" }
      end

      def list(value, open, close, depth, room)
        items = []
        children(value, 0, depth < DEPTH ? ITEMS : 0).each do |name, item|
          break if items.sum(&:size) > room

          items << yield(name, of(item, depth + 1, room))
        end
        rest = count(value) - items.size
        items << "…#{rest} more" if rest.positive?
        "#{open}#{items.join(', ')}#{close}"
      end

      def cut_string(string, length)
        return quote(string) if string.size <= length

        "#{quote(string[0, length])}…#{string.size - length} more"
      end

      def cut_text(text)
        line = text[0, MAX_TEXT].gsub(/[\r\n]\s*/, ' ')
        text.size > MAX_TEXT ? "#{line}…" : line
      end
    end
  end
end
