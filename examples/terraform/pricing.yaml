# Config-led, since it has no EndpointConfig. A new model must answer this request, or the endpoint goes back.
EndpointName: pricing
Policy:
  Verify:
    Invoke:
      - Body: "1,2,3"
        ContentType: text/csv
