# Reads a paginated API to its end. A child workflow saves one page and returns the next cursor, and `repeat` gives that
# output to the next child as its input. After a failure, `p8 retry` goes on from the page that failed.
kind: workflow
name: import-reviews
steps:
  - id: pages
    workflow: import-review-page
    input: { cursor: null, pages: 0 }
    repeat: { while: "{{result.cursor}} is not null", max: 100 }

  - id: totals
    needs: [pages]
    sql: select count(*) as reviews, round(avg(stars), 1) as stars from entities.review
output:
  pages: "{{steps.pages.result.pages}}"
  reviews: "{{steps.totals.result.0.reviews}}"
  stars: "{{steps.totals.result.0.stars}}"
---
kind: workflow
name: import-review-page
steps:
  # A null is left out of the query, so the first call has no cursor.
  - id: page
    rest: { url: "http://127.0.0.1:8781/reviews", query: { cursor: "{{run.cursor}}" } }

  # A record with the same name is overwritten, so a second import adds nothing.
  - id: store
    needs: [page]
    save: { entity: Review, records: "{{steps.page.result.items}}" }

  - id: count
    sql: select {{run.pages}} + 1 as pages
output: { cursor: "{{steps.page.result.next}}", pages: "{{steps.count.result.0.pages}}" }
---
kind: agent
name: Review
description: What a customer thought of an order.
properties:
  name: { type: string }
  stars: { type: integer }
required: [name, stars]
