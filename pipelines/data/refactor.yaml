intent: REFACTOR
name_en: Refactoring
name_zh: 重构
description_en: Improve the structure or speed of code without changing what it does.
description_zh: 在不改变行为的前提下改善代码结构或性能。
stages:
  - key: baseline
    name_en: Baseline
    name_zh: 建立基线
    instructions_en: >-
      Act as a tester. List the callers and the behaviour that must not change, and run the tests. Where that
      behaviour is untested, pin it with tests first. If the aim is speed, measure it now.
    instructions_zh: 你是测试工程师。列出调用方和必须保持不变的行为，并运行现有测试。缺少覆盖的行为先补测试固定下来。若目标是性能，先测出当前数据。
    deliverable_en: The behaviour to keep, the tests that pin it, and their output.
    deliverable_zh: 须保持的行为、对应测试及其输出。
    gate_en: The tests pass on the untouched code and would notice a change in behaviour.
    gate_zh: 测试在原代码上通过，且能发现行为变化。
  - key: plan
    name_en: Plan
    name_zh: 制定计划
    instructions_en: >-
      Act as the architect. Name what is wrong with the present structure and describe the target. Split the
      way there into small steps that each leave the code working. Find uses that tools miss, such as
      reflection, configuration and stored data.
    instructions_zh: 你是架构师。指出现有结构的问题并描述目标结构，拆成每步都能正常运行的小步骤。留意工具查不到的引用，如反射、配置和已存数据。
    deliverable_en: The target structure and the ordered steps.
    deliverable_zh: 目标结构和有序的步骤。
    gate_en: Each step can be tested and undone alone, and any public change is named.
    gate_zh: 每步都可单独测试和回退，对外接口的变化已列明。
  - key: restructure
    name_en: Restructure
    name_zh: 实施重构
    changes_code: true
    instructions_en: >-
      Act as the maintainer. Take one step at a time and run the tests after each; undo a step that breaks them.
      Update every caller and delete what is replaced. Note bugs and ideas that you meet, and leave them for
      another task.
    instructions_zh: 你是代码维护者。一次一步，每步后运行测试，失败就回退。更新所有调用方，删除被替换的代码。途中发现的缺陷和想法只记录，留给别的任务。
    deliverable_en: The change as a unified diff (git diff), and any new measurement.
    deliverable_zh: unified diff 格式的改动（git diff）及新的测量数据。
    gate_en: The baseline tests pass with their assertions unchanged.
    gate_zh: 基线测试全部通过，且断言未改动。
  - review
  - verify
keywords: [
  refactor, restructure, reorganize, reorganise, clean up, cleanup, simplify, simplified, deduplicate,
  dedupe, decouple, dead code, tech debt, technical debt, code smell, readability, maintainability,
  重构, 解耦, 重命名, 技术债, 代码优化, 优化代码, 代码结构, 目录结构, 重复代码, 可读性, 可维护性, 冗余,
  ]
hints: [
  ^rename, ^extract, move, ^split, merge, inline, replace, remove, delete, drop, ^rewrite, rework, redesign,
  tidy, clean, unify, consolidate, reuse, migrate, convert, optimize, optimise, reduce, speed up, improve,
  use, instead of, unused, redundant, unnecessary, duplicated, deprecated, legacy, obsolete, logic, helper,
  internal, lint, typing, type hint, naming, separate, switch to, in favor of, better, cleaner, adjust,
  refine, streamline, modernize, standardize, private, constant, variable, clippy, eslint, linter,
  performance, faster,
  优化, ^简化, 精简, ^抽取, 提取, 抽离, 抽象, ^拆分, 合并, 封装, 整理, 清理, 统一, 迁移, 替换,
  移除, 删除, 去掉, 去除, 调整, 改为, 改成, 改用, 重写, 改造, 改进, 复用, 规范, 命名, 更名,
  无用, 多余, 废弃, 代码, 逻辑, 移动到, 移到, 更换, 下沉, 收敛, 常量, 枚举, 变量, 结构, 性能,
  写法, 格式化, 代替, 挪动,
  ]
examples:
  - Break the order service into smaller classes
  - Pull the shared validation out into one function
  - This module is too long and hard to follow
  - Turn the nested callbacks into async functions
  - Get rid of the global state in the parser
  - Pass the configuration in as an argument
  - Put the magic numbers into named constants
  - Switch from the home-made date code to the standard library
  - Make these methods private and tighten their types
  - Flatten the nested conditions with early returns
  - Untangle the circular imports between the packages
  - Change the variable names to be consistent
  - 把订单服务拆成几个更小的类
  - 把公共的校验收敛到一个方法里
  - 这个模块太长，很难看懂
  - 把嵌套回调换成异步函数
  - 魔法数字换成常量或枚举
  - 用标准库代替自己写的日期工具类
  - 收紧类型定义，减少强制转换
  - 理顺各个包之间的循环依赖
  - 把工具函数挪到公共目录
  - 让变量名和类名保持一致
