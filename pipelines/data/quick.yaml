intent: QUICK
name_en: Quick change
name_zh: 快速修改
description_en: A small, well-understood change that needs no analysis or design.
description_zh: 改动小且做法明确，无需分析和设计。
by_name_only: true
stages: [implement, verify]
