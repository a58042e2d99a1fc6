require "coverage"
Coverage.start
require "minitest/autorun"
require_relative "postage"

class ChildrenTest < Minitest::Test
  def test_own_coverage
    Postage.rate(:home)
    assert_equal 1, Coverage.peek_result.fetch(File.join(__dir__, "postage.rb"))[2]
  end

  def test_forked
    Process.wait(fork { exit!(Postage.rate(:forked) == 9) })
    assert_predicate $?, :success?
  end

  def test_spawned
    assert system(RbConfig.ruby, "-r./postage", "-e", "exit Postage.rate(:spawned) == 9")
  end
end
