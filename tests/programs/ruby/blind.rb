# Runs `after` where the debugger may not see it. The argument says how.

def after
  puts 'after ran' # @after
end

case ARGV.shift
when 'child' then system({ 'RUBYOPT' => nil }, RbConfig.ruby, __FILE__, 'after', exception: true)
when 'ractor' then Ractor.new { after }.then { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
when 'eval' then ARGV << 'after' and eval(File.read(__FILE__), binding, __FILE__)
when 'never' then IO.popen(['echo', 'a child'], err: :out) { |pipe| print pipe.read }
when 'after' then after
end
